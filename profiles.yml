regularized_iv:
  target: demo
  outputs:
    demo:
      type: duckdb
      path: riv_demo.duckdb
      threads: 1
      module_paths: [python_models]
      config_options:
        autoinstall_known_extensions: false
