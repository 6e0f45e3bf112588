jtex: v1
kind: site
title: spoofkit's offline theme
files: [template.yml, render.py, nodes.py, page.html, site.js, style.css, font/latinmodern-math.otf, font/GUST-FONT-LICENSE.txt]
build:
  render: python render.py
