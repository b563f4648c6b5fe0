"""One-step-ahead forecasting."""
