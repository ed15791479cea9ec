unit_tests:
  - name: a_gap_gets_a_row
    model: filled
    overrides:
      vars:
        bin_minutes: 30
    given:
      - input: ref('stg_readings')
        format: sql # dbt cannot look up an ephemeral model's columns
        rows: |
          select 'pump' as device, timestamp '2026-01-05 10:00:00' as ts,
            cast(10 as decimal(4, 1)) as temperature, 'on' as status
          union all
          select 'pump', timestamp '2026-01-05 11:00:00', cast(20 as decimal(4, 1)), 'off'
    expect:
      rows:
        - { ts: "2026-01-05 10:00:00", temperature: 10.0, status: "on", is_generated: false }
        - { ts: "2026-01-05 10:30:00", temperature: 15.0, status: "on", is_generated: true }
        - { ts: "2026-01-05 11:00:00", temperature: 20.0, status: "off", is_generated: false }
