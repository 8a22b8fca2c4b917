from common.background import swept
from releases.evaluations.lifecycle import conclude_evaluations

swept(conclude_evaluations)
