from labeling.background import swept
from releases.evaluations import conclude_evaluations

swept(conclude_evaluations)
