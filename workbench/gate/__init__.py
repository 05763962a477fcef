"""The deployment gate: exports, receipts, baselines, acceptances, dry runs and reports."""
