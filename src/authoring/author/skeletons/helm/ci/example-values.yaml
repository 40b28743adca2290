greeting: Welcome
