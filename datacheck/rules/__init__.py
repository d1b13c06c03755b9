"""A pandera schema, taken apart into rules and held against a scan.

The modules here import pandera and pandas, so an audit imports them only when it has a schema.
"""

#: Of datacheck's additions to pandera's file format.
VERSION = 1
