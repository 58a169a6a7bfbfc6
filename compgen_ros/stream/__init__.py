"""From camera and joint messages to actions; shared by the live node and the bag reader."""
