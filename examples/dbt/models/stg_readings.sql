{{ config(materialized='ephemeral') }}

select * from {{ ref('readings') }} where status <> 'test'
