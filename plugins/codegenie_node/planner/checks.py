from codegenie_node.planner.side_effects import refuse_side_effects

__all__ = ["refuse_side_effects"]
