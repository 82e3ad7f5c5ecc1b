- id: lbshim-check
  name: lbshim check
  description: Check LoadBalancer Services and Gateways. Give --provider or --config, and the folders, in args.
  language: golang
  entry: lbshim check
  args: [.]
  # Whole folders: conflicts and removals span files, and a Helm template that is named is an error.
  pass_filenames: false
  # Also for a commit that only deletes files.
  always_run: true
