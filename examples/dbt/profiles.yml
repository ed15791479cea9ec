sensors:
  target: duckdb
  outputs:
    duckdb:
      type: duckdb
      path: dev.duckdb
      schema: sensors
    postgres:
      type: postgres
      host: "{{ env_var('PGHOST', 'localhost') }}"
      port: "{{ env_var('PGPORT', '5432') | int }}"
      user: "{{ env_var('PGUSER', 'postgres') }}"
      password: "{{ env_var('PGPASSWORD', '') }}"
      dbname: "{{ env_var('PGDATABASE', 'postgres') }}"
      schema: sensors
    spark:
      type: spark
      method: session
      host: unused
      schema: sensors
