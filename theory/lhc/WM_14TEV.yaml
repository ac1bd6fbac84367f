description: "p p -> W- -> mu- nubar at 14 TeV, NLO QCD: muon pT > 25 GeV and |eta| < 2.5, missing pT > 25 GeV, mT > 40 GeV"
process: W-
energy: 14000
cuts: {lepton_pt: 25, lepton_eta: 2.5, missing_pt: 25, transverse_mass: 40}
bins:
  abs_eta: [0, 0.21, 0.42, 0.63, 0.84, 1.05, 1.37, 1.52, 1.74, 1.95, 2.18, 2.5]
scale: 80.352
precision: 2e-4
