from codegenie_node.planner.lock_format import Setting
from codegenie_node.planner.pins import Pin, remedy_of

__all__ = ["Pin", "Setting", "remedy_of"]
