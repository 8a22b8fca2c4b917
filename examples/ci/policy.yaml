critical_fails: 0           # new ones, that the baseline does not have
unscored: 0
margin: 0.05                # the pass rate may fall by up to 5 points
not_enough_evidence: warn   # a few dozen cases can seldom prove that; a larger fall still blocks
