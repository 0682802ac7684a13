# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L5
  section: Figure 1
  claim: Decoded inducing points look like samples of the data.
  answer:
    holds at reduced scale: "In short runs, decoded points lie about as near to the data as real images do, or nearer, though CIFAR-10's are only blurs."
  rule: Their median distance to the nearest training image is at most a quarter above a test image's.
  parts:
    mnist: &near
      says: On MNIST, the points are about as near to the data as real images are
      data: MNIST
      test: at_most
      paper: 1.25
      measure: the ratio of the distances
      repeats: distillation seeds
      printed: pictures only
    cifar10: {<<: *near, data: CIFAR-10, says: "On CIFAR-10, they are at least as near"}
    sharp:
      says: They are not mere blurs, which lie much nearer than real images
      test: at_least
      paper: 0.8
      measure: the smaller of the two ratios
      repeats: distillation seeds
      added: true
- id: L6
  section: Figure 2
  claim: The inducing points spread over the classes.
  answer:
    holds at reduced scale: "In short runs on Fashion-MNIST, the points spread over the classes: just ten points cover {ten} of the 10."
  rule: A hundred points cover all ten classes, and ten points cover at least eight.
  note: The paper does not say that the variance finds errors, so that test stands apart.
  parts:
    hundred: &covered
      says: A hundred points cover every class
      test: at_least
      paper: 10
      measure: the number of classes covered
      repeats: distillation seeds
      printed: roughly 10 points in each of 10 classes
    ten: {<<: *covered, paper: 8, says: "Ten points cover roughly every class", printed: "roughly 1 point in each of 10 classes"}
    variance:
      says: The variance finds errors better than a guess does
      test: exceeds
      measure: its AUC
      repeats: distillation seeds
      added: true
- id: L16
  section: "6.1"
  claim: All three image sets are grey and 28 × 28, with 50,000 training and 10,000 test images.
  answer:
    misprint: "The paper gives all three image sets 50,000 grey training images, but CIFAR-10 is in colour, and the other two are larger."
  misprint: true
  rule: They are counted.
  figures: {train: 50000, test: 10000, shape: [1, 28, 28]}
  parts:
    shapes:
      says: All are grey and 28 × 28
      test: exact
      measure: the number of sets with another shape
      printed: no set differs
    sizes:
      says: All have those numbers of images
      test: exact
      measure: the number of sets with other standard splits
- id: L18
  section: Table 1, left
  claim: A network trained on latent distillation's set reaches the listed accuracies.
  answer:
    partly: "With 100 points, latent distillation's network scores {cifar10_100} on CIFAR-10, above the printed 32.6%, but {mnist_100} on MNIST, far below the printed 90.2%."
  rule: The method of Section 6.2 reaches them, to two standard errors.
  note: The paper's method rests on our choices where its text is silent.
  needs: the paper's method and schedule in every cell, which the paper profile runs
  parts:
    mnist_50: &cell
      says: On MNIST, with 50 points, it reaches 88.4%
      data: MNIST
      test: at_least
      paper: 88.4
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 88.4%
    mnist_100: {<<: *cell, data: MNIST, paper: 90.2, printed: 90.2%, says: "On MNIST, with 100 points, it reaches 90.2%"}
    mnist_100_wide: {<<: *cell, data: MNIST, paper: 91.6, printed: 91.6%, says: "On MNIST, with 100 points and codes of 64 values, it reaches 91.6%"}
    fashion_50: {<<: *cell, data: Fashion-MNIST, paper: 30.2, printed: 30.2%, says: "On Fashion-MNIST, with 50 points, it reaches 30.2%"}
    fashion_100: {<<: *cell, data: Fashion-MNIST, paper: 80.2, printed: 80.2%, says: "On Fashion-MNIST, with 100 points, it reaches 80.2%"}
    fashion_100_wide: {<<: *cell, data: Fashion-MNIST, paper: 82.2, printed: 82.2%, says: "On Fashion-MNIST, with 100 points and codes of 64 values, it reaches 82.2%"}
    cifar10_50: {<<: *cell, data: CIFAR-10, paper: 30.2, printed: 30.2%, says: "On CIFAR-10, with 50 points, it reaches 30.2%"}
    cifar10_100: {<<: *cell, data: CIFAR-10, paper: 32.6, printed: 32.6%, says: "On CIFAR-10, with 100 points, it reaches 32.6%"}
    cifar10_100_wide: {<<: *cell, data: CIFAR-10, paper: 33.2, printed: 33.2%, says: "On CIFAR-10, with 100 points and codes of 64 values, it reaches 33.2%"}
    mnist_variant: {<<: *cell, data: MNIST, paper: 90.2, printed: 90.2%, added: true, says: "On MNIST, with 100 points, our variant reaches that figure"}
    fashion_variant: {<<: *cell, data: Fashion-MNIST, paper: 80.2, printed: 80.2%, added: true, says: "On Fashion-MNIST, with 100 points, our variant reaches that figure"}
    cifar10_variant: {<<: *cell, data: CIFAR-10, paper: 32.6, printed: 32.6%, added: true, says: "On CIFAR-10, with 100 points, our variant reaches that figure"}
- id: L19
  section: Table 1, right
  claim: Latent distillation's GP reaches the listed accuracies.
  answer:
    partly: "Latent distillation's GP passes the printed accuracies on MNIST and Fashion-MNIST, but scores {cifar10_100} on CIFAR-10, where the paper prints 62.4%."
  rule: The method of Section 6.2 reaches them, to two standard errors. The table names no size of code, and we use 32.
  note: The paper's method rests on our choices where its text is silent.
  needs: the paper's method and schedule in every cell, which the paper profile runs
  parts:
    mnist_50: {<<: *cell, data: MNIST, paper: 90.1, printed: 90.1%, says: "On MNIST, with 50 points, it reaches 90.1%"}
    mnist_100: {<<: *cell, data: MNIST, paper: 93.7, printed: 93.7%, says: "On MNIST, with 100 points, it reaches 93.7%"}
    fashion_50: {<<: *cell, data: Fashion-MNIST, paper: 62.4, printed: 62.4%, says: "On Fashion-MNIST, with 50 points, it reaches 62.4%"}
    fashion_100: {<<: *cell, data: Fashion-MNIST, paper: 83.6, printed: 83.6%, says: "On Fashion-MNIST, with 100 points, it reaches 83.6%"}
    cifar10_50: {<<: *cell, data: CIFAR-10, paper: 56.5, printed: 56.5%, says: "On CIFAR-10, with 50 points, it reaches 56.5%"}
    cifar10_100: {<<: *cell, data: CIFAR-10, paper: 62.4, printed: 62.4%, says: "On CIFAR-10, with 100 points, it reaches 62.4%"}
    mnist_variant: {<<: *cell, data: MNIST, paper: 93.7, printed: 93.7%, added: true, says: "On MNIST, with 100 points, our variant reaches that figure"}
    fashion_variant: {<<: *cell, data: Fashion-MNIST, paper: 83.6, printed: 83.6%, added: true, says: "On Fashion-MNIST, with 100 points, our variant reaches that figure"}
    cifar10_variant: {<<: *cell, data: CIFAR-10, paper: 62.4, printed: 62.4%, added: true, says: "On CIFAR-10, with 100 points, our variant reaches that figure"}
- id: L20
  section: Table 1
  claim: GP distillation fails on the pixels of images.
  answer:
    inconclusive: "GP distillation is said to fail on pixels, with 31.2% on MNIST, but our short run of it reaches {mnist}."
  rule: With the paper's SVGP, the network is at most five points above the table's.
  needs: the paper's method and schedule on both data sets, which the paper profile runs
  parts:
    mnist: &fails
      says: On MNIST, the network stays near 31.2%
      data: MNIST
      test: at_most
      paper: 31.2
      within: 5
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      printed: 31.2%
    cifar10: &chance {<<: *fails, data: CIFAR-10, paper: 9.4, printed: 9.4%, says: "On CIFAR-10, it stays near 9.4%"}
    mnist_variant: {<<: *fails, added: true, says: "Our variant fails on MNIST"}
    cifar10_variant: {<<: *chance, added: true, says: "Our variant fails on CIFAR-10"}
- id: L21
  section: Table 1, caption and left
  claim: On MNIST and Fashion-MNIST, latent distillation trains a more accurate network than KIP.
  answer:
    partly: "In the paper's own table, latent distillation's best network beats KIP's on MNIST (91.6 against 88.9%), but not on Fashion-MNIST (82.2 against 86.8%)."
  rule: In the paper's own table, KIP is not ahead of latent distillation's best figure.
  figures:
    kip: # 100 points; latent distillation's figures are the parts of L18 and L19
      mnist: {gp: 96.6, network: 88.9}
      fashion: {gp: 87.6, network: 86.8}
      cifar10: {gp: 40.5, network: 36.2}
    kip_notebook: {start: 24.3, end: 46.7} # KIP's own notebook: CIFAR-10, 100 images, 300 steps
  parts:
    mnist: &table
      says: On MNIST, the paper's table has latent distillation level with KIP or ahead
      data: MNIST
      test: exact
      measure: the amount by which it trails KIP, or zero if it leads,
      unit: points
      printed: 91.6 against KIP's 88.9%
    fashion: &fashion {<<: *table, data: Fashion-MNIST, printed: "82.2 against KIP's 86.8%", says: "On Fashion-MNIST, the paper's table has it level with KIP or ahead"}
    mnist_rerun: &rerun
      says: On MNIST, our latent distillation is ahead of our KIP
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
      added: true
    fashion_rerun: &again {<<: *rerun, says: "On Fashion-MNIST, our latent distillation is ahead of our KIP"}
- id: L21b
  section: Table 1, caption and right
  claim: On MNIST and Fashion-MNIST, latent distillation's GP is more accurate than KIP's ridge regression.
  answer:
    refuted: "In the paper's own table, latent distillation's GP trails KIP by {mnist} on MNIST, and by {fashion} on Fashion-MNIST."
  rule: In the paper's own table, KIP is not ahead.
  parts:
    mnist: {<<: *table, printed: "93.7 against KIP's 96.6%"}
    fashion: {<<: *fashion, printed: "83.6 against KIP's 87.6%"}
    mnist_rerun: *rerun
    fashion_rerun: *again
