// The API's reference at /docs: Swagger UI, on the server's OpenAPI document.

// Swagger UI keeps an edited body when its type is changed, so a chosen file would be sent as JSON.
const dropBodyWithItsType = () => ({
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType:
          (original, { oas3Actions }) =>
          (change) => {
            oas3Actions.setRequestBodyValue({ value: undefined, pathMethod: change.pathMethod });
            return original(change);
          },
      },
    },
  },
});

document.documentElement.classList.toggle("dark-mode", matchMedia("(prefers-color-scheme: dark)").matches);

SwaggerUIBundle({
  url: new URL("openapi.json", location.href).href,
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  plugins: [dropBodyWithItsType],
});
