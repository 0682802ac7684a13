# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L1
  section: "1"
  claim: Codes of 32 values sometimes do about as well as 784 pixels.
  rule: One method is compared in both spaces on Fashion-MNIST. About as well means within two points.
  note: This claim was split into several statements after its run.
  parts:
    gp: &lost
      says: On Fashion-MNIST, the GP loses little by moving to codes
      test: at_most
      paper: 2
      measure: its loss of accuracy
      unit: points
      repeats: distillation seeds
      printed: comparable
    network: {<<: *lost, says: "On Fashion-MNIST, the network loses little"}
    mnist: {<<: *lost, says: "On MNIST, the network loses little", added: true}
- id: L1b
  section: Abstract, 1, 6.3
  claim: Optimising the points is far cheaper among codes than among pixels.
  rule: At equal steps, the paper's SVGP takes at most half the time on codes.
  note: The rule was changed after its run, to time the paper's SVGP and to show the autoencoder's cost apart.
  parts:
    steps: &cheaper
      says: The SVGP is far cheaper on codes
      test: at_least
      paper: 2
      measure: the speed-up
      unit: ×
      printed: far more scalable
    total: {<<: *cheaper, says: "The SVGP is far cheaper on codes with the autoencoder's training counted", added: true}
    collapsed: {<<: *cheaper, says: "Our variant is far cheaper on codes", added: true}
    collapsed_total: {<<: *cheaper, says: "Our variant is far cheaper on codes with the autoencoder's training counted", added: true}
- id: L24
  section: "6.3"
  claim: The method is three to four times faster than RFAD.
  rule: Time to the highest accuracy that both reach is measured on one machine, with the autoencoder counted.
  note: Our check of the paper's arithmetic was set apart after the run.
  figures: {accuracy: 86.8, seconds: 46.11, autoencoder_seconds: 1.9, rfad_accuracy: 85, rfad_seconds: 459.5, ratio: [3, 4]}
  parts:
    faster:
      says: Latent distillation is at least three times faster
      test: at_least
      paper: 3
      measure: the speed-up
      unit: ×
      printed: 3 to 4×
    arithmetic:
      says: The paper's own times for RFAD and for its method have a ratio of three to four
      test: near
      paper: 3.5
      within: 0.5
      measure: their ratio
      added: true
