"""Getting access to a provider in the browser, with no key to paste."""
