from codegenie_node.planner.candidates import UpgradeCandidates

Options = UpgradeCandidates
