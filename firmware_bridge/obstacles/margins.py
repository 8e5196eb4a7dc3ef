"""The gaps that planned paths keep between the robot's edge and obstacles."""

# A path pays for every cell with less than the preferred margin, and never has less than the
# minimum. The safety gate needs less still, which leaves room for steering errors.
PREFERRED_MARGIN_M = 0.22
MIN_MARGIN_M = 0.07
GOAL_MARGIN_M = 0.11
