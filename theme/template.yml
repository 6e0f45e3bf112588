jtex: v1
kind: site
title: spoofkit's offline theme
files: [template.yml, render.py, nodes.py, page.html, site.js, style.css]
build:
  render: python render.py
