format: jb-book
root: notebooks/index
parts:
  - caption: "FreD: the method"
    chapters:
      - file: notebooks/lesson-fred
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
      - file: notebooks/tables
      - file: notebooks/uses
  - caption: Findings
    chapters:
      - file: notebooks/scoreboard
      - file: notebooks/cells
      - file: notebooks/ranking
      - file: book/errata
      - file: book/methods
  - caption: User guide
    chapters:
      - file: book/guide/start
      - file: notebooks/distill
      - file: notebooks/own-data
      - file: book/guide/data
      - file: book/guide/tables
      - file: book/guide/table-files
      - file: book/guide/exchange
      - file: book/guide/evaluating
      - file: book/guide/networks
      - file: book/guide/losses
      - file: book/guide/parameterizations
      - file: book/guide/gp
      - file: book/guide/continual
      - file: book/guide/long-runs
      - file: book/guide/limits
  - caption: For researchers
    chapters:
      - file: book/guide/named-data
      - file: book/guide/bench
      - file: book/guide/extending
      - file: book/guide/presets
      - file: book/guide/cluster
      - file: notebooks/speed
  - caption: Reference
    chapters:
      - file: book/reference/options
      - file: book/notation
      - file: book/api
        sections:
          - file: book/reference/data
          - file: book/reference/distill
          - file: book/reference/sets
          - file: book/reference/evaluate
          - file: book/reference/transforms
          - file: book/reference/gp
          - file: book/reference/extending
          - file: book/reference/experiments
      - file: book/guide/file-format
      - file: book/bibliography
  - caption: For maintainers
    chapters:
      - file: book/guide/records
      - file: book/guide/maintaining
      - file: book/guide/writing
