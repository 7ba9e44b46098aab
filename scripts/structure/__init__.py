"""Checks on how the sources are arranged. Run as: python3 -m scripts.structure"""
