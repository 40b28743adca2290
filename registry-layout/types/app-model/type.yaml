owners: [platform-team]
