"""Render the demo's pictures from meshes and textures that are all computed here.

Install the renderer and the denoiser in an environment of their own. Mitsuba also needs LLVM's
shared library: version 19 works, 15 can crash. If it finds the wrong one, set DRJIT_LIBLLVM_PATH
to the right file. From the repository's root:

    python -m venv /tmp/render-demo
    /tmp/render-demo/bin/pip install -r tools/render_demo/requirements.txt
    /tmp/render-demo/bin/python -m tools.render_demo

That rewrites the demo's pictures and their masks, in about eight minutes on one core.
For a quick look at one scene:

    /tmp/render-demo/bin/python -m tools.render_demo bag --width 320 --samples 8 --root /tmp/look

Lengths are in metres and angles in degrees. As the camera sees it, x points to the right, y to
the back of the car and z up, from the floor under the middle of the bench's front edge.
"""
