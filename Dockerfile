FROM mambaorg/micromamba:2

# From conda-forge, because PyPI's torch for Linux brings 3 GB of CUDA. The GPL FFmpeg has x264.
# `rollscope backup` needs a pg_dump that is no older than the server in docker-compose.yml.
RUN micromamba install -y -n base -c conda-forge \
        python=3.11 pip pytorch-cpu=2.13.0 "ffmpeg=8.*=gpl*" postgresql=17 \
    && micromamba clean -y --all
# Health checks and `docker compose exec` bypass the entry point that activates the environment.
ENV PATH=/opt/conda/bin:$PATH

COPY --chown=$MAMBA_USER:$MAMBA_USER . /tmp/source
RUN pip install --no-cache-dir -c /tmp/source/constraints.txt "/tmp/source[video]"
# Fails the build unless torchcodec loads and encodes, on a torch without CUDA.
RUN python -c "import torch; from rollscope_renderers.engine import load_engine; \
    assert torch.version.cuda is None; print(load_engine('torchcodec')[1])"
RUN pg_dump --version

USER root
RUN install -d -o "$MAMBA_USER" -g "$MAMBA_USER" /data
USER $MAMBA_USER
WORKDIR /data
ENV ROLLSCOPE_DATA=/data
EXPOSE 8501
CMD ["rollscope", "serve", "--host=0.0.0.0", "--port=8501", "--auth"]
