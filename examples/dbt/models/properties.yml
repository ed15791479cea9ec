# gfc reads only data_type here. A column that is not listed still comes through.
seeds:
  - name: readings
    columns: &typed
      - { name: device, data_type: string }
      - { name: ts, data_type: timestamp }
      - { name: temperature, data_type: "decimal(4, 1)" }
      - { name: status, data_type: string }

models:
  - name: stg_readings
    columns: *typed
