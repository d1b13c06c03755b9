from datacheck.cli import launch

launch()
