nginx: exec scarec run nginx
api: exec scarec run api
stream: exec scarec run stream
archiver: exec scarec run archiver
worker: SCAREC_MODEL_DIR="${SCAREC_MODEL_DIR:-ml_models}" exec scarec run worker
scheduler: exec scarec run scheduler
feeds: exec scarec run feeds
reports: exec scarec run reports
