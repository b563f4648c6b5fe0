"""Classic control, with the observations, actions, rewards and limits that Gymnasium uses."""
