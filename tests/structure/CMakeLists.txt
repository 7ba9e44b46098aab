# The rules in scripts/structure, on small trees that break them.
genc_add_python_test(structure.rules rules_test.py)
