# The claims that this chapter decides, in our words. book/guide/writing.md explains the format.
- id: L13
  section: 5, Equation 11
  claim: The KL divergence is the log evidence minus the ELBO.
  answer:
    reproduced: "The KL equals the log evidence minus the ELBO, as a direct computation confirms on ten random problems."
  rule: It equals the direct formula for two Gaussians.
  parts:
    identity:
      says: On ten random problems, that difference equals the KL computed directly
      test: exact
      within: 1.0e-5
      measure: the largest relative gap
- id: L14
  section: 5, Figures 3 and 5
  claim: The KL divergence falls as the points are optimised.
  answer:
    holds at reduced scale: "In short runs the KL falls as the points are optimised: on breast cancer, it goes {fall} nats."
  rule: At a fixed kernel, the SVGP's last KL is below its first, by a paired t-test.
  note: Whether the KL vanishes is claim L12.
  parts:
    waves: &falls
      says: On the waves, the SVGP's KL falls
      data: Waves
      test: exceeds
      paired: true
      repeats: samples
      measure: the first KL, against the last,
      unit: nats
      printed: a falling curve
    cancer: {<<: *falls, data: Breast cancer, repeats: splits, says: "On breast cancer, the SVGP's KL falls"}
    collapsed:
      <<: *falls
      says: It also falls under the collapsed bound, where only the points are learnt
      repeats: samples or splits
      added: true
    vanishes:
      says: On the waves, this many points could bring the KL below one nat
      test: at_most
      paper: 1
      measure: the floor under any points' KL
      unit: nats
      repeats: samples
      added: true
- id: L15
  section: 5, Figures 4 and 5
  claim: The error of a network trained on the points falls as they are optimised.
  answer:
    holds at reduced scale: "In short runs a network's error falls with the KL: on breast cancer, it goes {fall}%."
  rule: Under the SVGP, the network at the last mark has a lower error than that at the first, by a paired t-test.
  parts:
    waves: &improves
      says: On the waves, the network improves under the SVGP
      data: Waves
      test: exceeds
      paired: true
      repeats: samples
      measure: the first error, against the last,
      unit: "%"
      printed: a falling curve
    cancer: {<<: *improves, data: Breast cancer, repeats: splits, says: "On breast cancer, the network improves under the SVGP"}
    waves_collapsed: {<<: *improves, added: true, says: "On the waves, it improves when the labels are right from the start"}
    cancer_collapsed: {<<: *improves, added: true, data: Breast cancer, repeats: splits, says: "On breast cancer, it improves when the labels are right from the start"}
