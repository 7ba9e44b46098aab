# Each folder holds one kind of test. docs/testing.md says how to add to them.
genc_add_folders(*)
