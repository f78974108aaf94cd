"""The local web app. Only `launch` can be imported without the ``app`` extra."""
