from ..model.artifacts import finding as finding  # OLD
