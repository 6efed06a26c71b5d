"""Makes labelled before and after pairs out of empty cabins and cut-outs.

`scenes` decides what happens in a pair and composes it on the CPU, out of `backdrops`, `looks`
and `disturbances`. `light` and `camera` then expose whole batches on the training device.
`frames` composes single frames for the trigger, out of the same parts.
"""
