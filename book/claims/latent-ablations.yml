# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L2
  section: 1, 3
  claim: The GP's soft labels train a better network than hard ones.
  answer:
    inconclusive: "At full length, soft labels beat hard ones on Fashion-MNIST ({fashion}), but trail them within the noise on MNIST ({mnist})."
  rule: The same decoded images are trained on with each kind of label, and compared by a paired t-test.
  parts:
    fashion: &ahead
      says: On Fashion-MNIST, soft labels beat hard ones
      data: Fashion-MNIST
      test: exceeds
      paired: true
      repeats: distillation seeds
      measure: the network's accuracy
      unit: "%"
      printed: ahead, with no figure
    mnist: {<<: *ahead, data: MNIST, says: "On MNIST, soft labels beat hard ones"}
    fashion_variant: {<<: *ahead, added: true, says: "On Fashion-MNIST, they do so in our variant"}
    mnist_variant: {<<: *ahead, added: true, data: MNIST, says: "On MNIST, they do so in our variant"}
- id: L4
  section: 3, Algorithm 1
  claim: Algorithm 1 improves the GP by optimising its points.
  answer:
    holds at reduced scale: "In a short run, Algorithm 1's GP is better with moved points than with frozen ones, {gp}."
  rule: It beats the same run with its points frozen at their start, by a paired t-test.
  parts:
    gp: {<<: *ahead, says: "Moved points beat frozen ones", measure: "the GP's accuracy"}
- id: L4b
  section: 3, Algorithm 1, 5
  claim: The points that Algorithm 1 optimises train a better network.
  answer:
    inconclusive: "In a short run, Algorithm 1's moved points train no better a network than frozen ones: {network}, within the noise."
  rule: They beat those of the same run with its points frozen at their start, by a paired t-test.
  parts:
    network: {<<: *ahead, says: "Moved points beat frozen ones"}
- id: L17
  section: "6.2"
  claim: Training the autoencoder for long hurts the GP.
  answer:
    reversed at our scale: "Longer training of the autoencoder is said to hurt the GP, but in our short runs the GP gains {hurts.gap}."
  rule: The GP on the book's usual autoencoder beats the GP on its longest-trained one, by a paired t-test.
  figures: {epochs: 750}
  parts:
    hurts: {<<: *ahead, says: "The shorter training gives the better GP", measure: "the GP's accuracy"}
