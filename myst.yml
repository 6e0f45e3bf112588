version: 1
project:
  title: spoofkit
  description: Invented fingers, live and spoofed, for training fingerprint spoof detectors
  license: MIT
  # github: https://github.com/OWNER/NAME # once set, every page links to the repository
  bibliography: [references.bib]
  error_rules:
    - {id: reference-target-resolves, severity: error}
    - {id: link-resolves, severity: error}
  toc:
    - file: notebooks/00_introduction.ipynb
    - title: Chapters
      children:
        - file: notebooks/01_data.ipynb
        - file: notebooks/02_master_prints.ipynb
        - file: notebooks/03_distortion.ipynb
        - file: notebooks/04_texture.ipynb
        - file: notebooks/05_quality.ipynb
        - file: notebooks/06_leakage.ipynb
        - file: notebooks/07_detection.ipynb
        - file: notebooks/08_paper_networks.ipynb
        - file: notebooks/09_scorecard.ipynb
    - title: Studies
      children:
        - file: notebooks/studies/detector.ipynb
        - file: notebooks/studies/scarcity.ipynb
        - file: notebooks/studies/detection.ipynb
        - file: notebooks/studies/fitted.ipynb
        - file: notebooks/studies/shipped.ipynb
        - file: notebooks/studies/leakage.ipynb
        - file: notebooks/studies/shipped_audit.ipynb
        - file: notebooks/studies/new_material.ipynb
        - file: notebooks/studies/paper_networks.ipynb
        - file: notebooks/studies/paper_chain.ipynb
    - title: Reference
      children:
        - file: docs/start.md
        - file: docs/your-data.md
        - file: docs/commands.md
        - file: docs/detector.md
        - file: docs/evaluation.md
        - file: docs/leakage.md
        - file: docs/library.md
        - file: docs/pytorch.md
        - file: docs/notebooks.md
        - file: docs/training.md
        - file: docs/limits.md
        - file: notebooks/10_run_times.ipynb
        - file: docs/paper.md
        - file: docs/glossary.md
        - file: docs/bibliography.md
        - file: docs/development.md
    - title: Cards
      children:
        - file: data_cards/shipped-models.md
        - file: data_cards/open-sets.md
        - file: data_cards/livdet-subsets.md
        - file: data_cards/stand-in.md
site:
  template: ./theme # or book-theme, MyST's own, which it downloads
