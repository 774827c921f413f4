"""The dashboard: pages rendered on the server, behind sign-in, with no CDN and no JavaScript build."""
