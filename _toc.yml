format: jb-book
root: notebooks/index
parts:
  - caption: "FreD: the method"
    chapters:
      - file: notebooks/lesson-fred
      - file: notebooks/distill
      - file: notebooks/protocol
      - file: notebooks/transforms
      - file: notebooks/proofs
      - file: notebooks/pca
      - file: notebooks/budget
      - file: notebooks/losses
      - file: notebooks/costs
  - caption: "FreD: the experiments"
    chapters:
      - file: notebooks/main-results
      - file: notebooks/transfer
      - file: notebooks/robustness
      - file: notebooks/ablations
      - file: notebooks/pictures
      - file: notebooks/failures
      - file: notebooks/large-images
  - caption: Gaussian processes
    chapters:
      - file: notebooks/lesson-gp
      - file: notebooks/gp-distillation
      - file: notebooks/gp-tables
      - file: notebooks/latent-distillation
      - file: notebooks/latent-ablations
      - file: notebooks/gp-bounds
      - file: notebooks/gp-speed
      - file: notebooks/gp-privacy
  - caption: Our method
    chapters:
      - file: notebooks/everyday
      - file: notebooks/compact
      - file: notebooks/uses
  - caption: Findings
    chapters:
      - file: notebooks/scoreboard
      - file: notebooks/cells
      - file: book/errata
      - file: book/methods
  - caption: User guide
    chapters:
      - file: book/guide/start
      - file: notebooks/own-data
      - file: book/guide/data
      - file: book/guide/tables
      - file: book/guide/table-files
      - file: book/guide/parameterizations
      - file: book/guide/losses
      - file: book/guide/gp
      - file: book/guide/networks
      - file: book/guide/continual
      - file: book/guide/presets
      - file: book/guide/long-runs
      - file: book/guide/cluster
      - file: book/guide/bench
      - file: book/guide/exchange
      - file: book/guide/file-format
      - file: book/guide/limits
      - file: book/guide/records
      - file: book/guide/extending
      - file: book/guide/writing
      - file: notebooks/speed
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/api
        sections:
          - file: book/reference/data
          - file: book/reference/distill
          - file: book/reference/parameterizations
          - file: book/reference/losses
          - file: book/reference/kernel-losses
          - file: book/reference/sets
          - file: book/reference/evaluate
          - file: book/reference/transforms
          - file: book/reference/gp
          - file: book/reference/extending
          - file: book/reference/experiments
      - file: book/bibliography
