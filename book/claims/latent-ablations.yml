# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L2
  section: 1, 3
  claim: The GP's soft labels train a better network than hard ones.
  rule: The same decoded images are trained on with each kind of label.
  parts:
    fashion: {says: "Soft beats hard on Fashion-MNIST", test: exceeds, paired: true}
    mnist: {says: "Soft beats hard on MNIST", test: exceeds, paired: true}
- id: L4
  section: 3, Algorithm 1
  claim: Algorithm 1 specifies a working method.
  rule: It is implemented as written, and beats the same run with its points frozen at their start.
  parts:
    gp: {says: "Moving the points improves the GP", test: exceeds, paired: true}
    network: {says: "Moving the points improves the network", test: exceeds, paired: true}
- id: L17
  section: "6.2"
  claim: Training the autoencoder for long hurts the GP.
  rule: The GP on the book's usual autoencoder beats the GP on its longest-trained one.
  figures: {epochs: 750}
  parts:
    hurts: {says: "The shorter training gives the better GP", test: exceeds, paired: true}
