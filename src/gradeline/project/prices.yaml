# US dollars a million tokens, as of January 2027. A prices.yaml beside params.yaml adds to these and overrides them.
anthropic:claude-fable-5-2: {input: 8, output: 40}
anthropic:claude-fable-5-1: {input: 10, output: 50}
anthropic:claude-fable-5: {input: 10, output: 50, cache_read: 1}
anthropic:claude-opus-5-6: {input: 4, output: 20, cache_read: 0.2}
anthropic:claude-opus-5-5: {input: 4, output: 20, cache_read: 0.2}
anthropic:claude-opus-5: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-opus-4-8: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-opus-4-7: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-opus-4-6: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-opus-4-5: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-opus-4-5-20251101: {input: 5, output: 25, cache_read: 0.5}
anthropic:claude-sonnet-5-6: {input: 2, output: 10}
anthropic:claude-sonnet-5-5: {input: 2, output: 10, cache_read: 0.2}
anthropic:claude-sonnet-5: {input: 2, output: 10, cache_read: 0.2}
anthropic:claude-sonnet-4-6: {input: 3, output: 15, cache_read: 0.3}
anthropic:claude-haiku-5-5: {input: 0.1, output: 0.5, cache_read: 0.01, long_prompt: 100000, long_factor: 5}
anthropic:claude-haiku-4-5: &haiku {input: 1, output: 5, cache_read: 0.1}
anthropic:claude-haiku-4-5-20251001: *haiku


openai:text-embedding-3-small: {input: 0.02, output: 0}
openai:text-embedding-3-large: {input: 0.13, output: 0}
