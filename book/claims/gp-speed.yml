# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L1
  section: Abstract, 1
  claim: 32 latent dimensions do as well as 784 pixels, at far less cost.
  rule: One GP is compared in both spaces on Fashion-MNIST. Comparable means within two points, and far less means half.
  parts:
    gp: {says: "Points of GP accuracy lost by moving to codes", test: at_most, paper: 2}
    network: {says: "Points of network accuracy lost", test: at_most, paper: 2}
    steps: {says: "How many times cheaper the GP is on codes", test: at_least, paper: 2}
    total: {says: "The same, with the autoencoder's training counted", test: at_least, paper: 2}
- id: L24
  section: "6.3"
  claim: The method is three to four times faster than RFAD.
  rule: Time to the highest accuracy that both reach is measured on one machine, with the autoencoder counted.
  figures: {accuracy: 86.8, seconds: 46.11, autoencoder_seconds: 1.9, rfad_accuracy: 85, rfad_seconds: 459.5, ratio: [3, 4]}
  parts:
    arithmetic: {says: "The ratio of the paper's own two times", test: near, paper: 3.5, within: 0.5}
    faster: {says: "RFAD's time over latent distillation's", test: at_least, paper: 3}
