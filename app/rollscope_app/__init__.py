"""The Streamlit front end. Everything it shows comes from the API."""
