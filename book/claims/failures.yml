# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: F26
  section: F
  claim: The spectrum can reveal noise that the eye misses.
  rule: In each of ten classes, the sharpest peak of the spectrum is the planted mark.
  answer:
    holds at reduced scale: "The spectrum reveals a faint mark that we planted, in all {detected} classes of a sample of Fashion-MNIST."
  parts:
    detected:
      says: Each class's sharpest peak is its planted mark
      data: marked Fashion-MNIST
      test: at_least
      paper: 10
      measure: the number of marks found
- id: F26b
  section: F
  claim: Treating noisy frequencies apart could filter noise out of a distilled set.
  rule: On marked data, masked images are ahead of as many unmasked ones.
  answer:
    inconclusive: "We cannot tell whether a mask filters noise out of a distilled set, since our planted noise did the unmasked set no harm."
  note: The paper offers this as future work.
  parts:
    filtered:
      says: On marked data, masked images are ahead of as many unmasked ones
      data: marked Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27
  section: G
  claim: FreD's accuracy depends strongly on its mask.
  rule: The variance mask is ahead of a random one.
  answer:
    holds at reduced scale: "In a short run on CIFAR-10 the mask matters greatly: the variance mask beats a random one, with {matters}."
  parts:
    matters:
      says: On CIFAR-10 the variance mask is ahead of a random one
      data: CIFAR-10
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27b
  section: E.5, G
  claim: A variance mask can miss a high-frequency cue that decides the class.
  rule: With a planted cue, no class's variance mask keeps its mark.
  answer:
    holds at reduced scale: "When a faint planted mark decides the class, the variance mask misses it in every class."
  parts:
    missed:
      says: The variance masks miss all ten marks
      data: marked Fashion-MNIST
      test: at_most
      paper: 0
      measure: the largest number of marks kept
- id: F27c
  section: G
  claim: A mask chosen by gradients could make up for what the variance mask misses.
  rule: The gradient masks keep the marks, and their set is ahead of that with variance masks.
  answer:
    inconclusive: "A mask chosen by gradients keeps all ten planted marks, but in a short run its set still teaches a network almost nothing."
  note: Chance is 10%. Both sets score about that, so the second test could not have shown a benefit.
  parts:
    found:
      says: The gradient masks keep all ten marks
      data: marked Fashion-MNIST
      test: at_least
      paper: 10
      measure: the smallest number of marks kept
    cue:
      says: Their set is ahead of the one with variance masks
      data: marked Fashion-MNIST
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
- id: F27d
  section: G
  claim: One-dimensional signals, such as audio, should suit FreD too.
  rule: On signals FreD is ahead of stored samples.
  answer:
    inconclusive: "On generated signals FreD leads stored samples, with {signals} in a short run, but that is within the noise."
  parts:
    signals:
      says: On generated pulses FreD is ahead of stored samples
      data: pulses
      test: exceeds
      measure: the test accuracy
      unit: "%"
      repeats: distillation seeds
