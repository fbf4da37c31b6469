"""Forgetting: hide records, bring them back, or erase them and prove it."""
