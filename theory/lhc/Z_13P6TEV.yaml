description: "p p -> Z/gamma -> mu+ mu- at 13.6 TeV, NLO QCD: 60 < M < 120 GeV, muon pT > 15 GeV and |eta| < 2.4"
process: Z
energy: 13600
cuts: {lepton_pt: 15, lepton_eta: 2.4}
bins:
  mass: [60, 64, 68, 72, 76, 81, 86, 91, 96, 101, 106, 110, 115, 120]
scale: centre
precision: 1e-4
