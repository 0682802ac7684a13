# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L1
  section: "1"
  claim: Codes of 32 values sometimes do about as well as 784 pixels.
  answer:
    holds at reduced scale: "In a short run on Fashion-MNIST, codes of 32 values nearly match 784 pixels: the GP loses {gp} and the network {network}."
  rule: One method is compared in both spaces on Fashion-MNIST. About as well means within two points.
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
  answer:
    holds at reduced scale: "In a short run the paper's GP is {steps} as fast on codes as on pixels, or {total} with the autoencoder counted."
  rule: At equal steps, the paper's SVGP takes at most half the time on codes.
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
  answer:
    inconclusive: "Latent distillation is said to be three to four times faster than RFAD; against our small stand-in it takes {times}."
  rule: Time to the highest accuracy that both reach is measured on one machine, with the autoencoder counted.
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
