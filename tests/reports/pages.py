"""Read a page as a browser would."""

import io
from base64 import b64decode
from html.parser import HTMLParser

import numpy as np
from PIL import Image


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data)

    @property
    def text(self):
        return "".join(self.texts)

    @property
    def tags(self):
        return {tag for tag, _ in self.elements}

    def images(self, about):
        sources = [each["src"] for tag, each in self.elements if each.get("alt") == about]
        files = (io.BytesIO(b64decode(source.split(",")[1])) for source in sources)
        return [np.asarray(Image.open(file)) for file in files]

    def paths(self, style):
        return [each["d"] for _, each in self.elements if each.get("class") == style]
