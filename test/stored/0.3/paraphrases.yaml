format: 3
categories:
  port: [USB stick, HDMI cable]
forms:
- Plug in the <port>
- form: Put the sponge in the Ikea box
  paraphrases:
  - Place the sponge inside the Ikea box
  - tidy the sponge away
- take the sponge out of the Ikea box
