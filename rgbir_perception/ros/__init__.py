"""The nodes: the only part that imports rclpy or generated messages."""
