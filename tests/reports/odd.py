"""Text that real tables hold, and that some reader would take for more than text."""

TEXTS = [
    "[bold red]a[/] :smile:",
    "\x1b[2J\x1b]0;b\x07\x9b1m\u202e",
    "</style><img src=c onerror=alert(1)>]]>&amp;",
    "::error::d ##[error]d ##vso[task.complete]%0A,",
    "=cmd()|' /C e'!A0",
    "`f` ``` | @f #1 [f](http://f.example) *f* $f$ www.f.example",
    "g\n::warning::g\r\nintruder()\u2028#",
    "h\ud800\udcff",
    "pdf.i'\"\\{0}",
]
